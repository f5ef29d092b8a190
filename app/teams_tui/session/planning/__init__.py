"""Making a plan or the leader ready to start."""
