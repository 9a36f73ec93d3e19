"""Pictures. Each function takes an optional matplotlib `ax` and returns the axes it drew on."""
