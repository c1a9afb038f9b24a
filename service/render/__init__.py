"""Results as text, Markdown and SARIF."""
