"""Small tools for `seekproxy run` to run."""

import sys

import psutil

ASK = """
import openai
client = openai.OpenAI(api_key="sk-launched", base_url="https://api.deepseek.com")
for more in ({}, {"seed": 1}):
    question = [{"role": "user", "content": "Hi"}]
    reply = client.chat.completions.create(model="deepseek-flash", messages=question, **more)
    print(getattr(reply.choices[0].message, "reasoning_content", ""))
"""
SHOW_ENVIRONMENT = sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"


def python(code):
    return "run", "--", sys.executable, "-c", code


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
