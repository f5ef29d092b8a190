"""Teams: members with mailboxes, claims and votes."""
