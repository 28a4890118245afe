"""Who is calling: tokens, sign-in links, sessions, and an organisation's provider."""
