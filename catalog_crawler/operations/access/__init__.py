"""The workspace as one caller may see and change it. The API, the console and the agent tools all go through here."""
