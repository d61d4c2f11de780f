"""What `lgcourse build` does with the solved notebooks."""
