"""Answers for a scripted model that plays the built-in agent."""

import re

SECRET = "tok-9f8e7d6c5b4a"


def says(action, text=""):
    return {"action": action, "element": 0, "text": text}


def on(words, action="click", text=""):
    """Acts on the numbered element whose line has these words."""

    def answer(question):
        number = re.search(rf"\[(\d+)\] [^\[\n]*{re.escape(words)}", "\n".join(question["page"]))
        assert number, question["page"]
        return {"action": action, "element": int(number[1]), "text": text}

    return answer


def answers(text):
    return {"action": "answer", "text": text}


DONE = says("done")


def routed(model, **more):
    return {"models": {"routes": {"agent": model.route}, **more.pop("models", {})}, **more}
