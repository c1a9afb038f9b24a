"""The plan and the verdict of a pull request, as the Action, the bot and the server share them."""
