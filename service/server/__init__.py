"""`suitegate serve`: webhooks in, durable work, a history and a dashboard."""
