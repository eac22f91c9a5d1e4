"""Where scenes and prompts come from: the user's files, gca's own data, and CoSER's repository."""
