"""What the engines for outside programs share."""
