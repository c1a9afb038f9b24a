"""`suitegate demo`: three incidents, replayed in a scratch repository made from the shipped workload."""
