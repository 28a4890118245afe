"""Raw files and an approved version to rows, rejects and drift: one path for runs, previews and replays."""
