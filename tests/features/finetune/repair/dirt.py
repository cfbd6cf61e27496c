"""Seeded data sets that mix every dialect and every fault of form that toklab knows."""

import json
from itertools import count

from tests.conversations.samples import say

_ENDINGS = ["?", " é🦒", ' "q" & <b>', "\n\n  x = 1", " Нет"]


class Dirt:
    """Every text is unique. `said[id]` has a row's texts, by whether they are to be learnt."""

    def __init__(self, dice):
        self.dice, self.said, self._numbers = dice, {}, count(1000)

    def rows(self, trainer, size):
        usual = {
            "SFT": [
                self.chat,
                self.calling,
                self.sharegpt,
                self.functions,
                self.alpaca,
                self.completion,
            ],
            "DPO": [self.pair],
            "KTO": [self.labelled],
        }[trainer]
        strays = [self.chat, self.pair, self.broken]
        rows = []
        for number in range(size):
            self._now = self.said[number] = {"given": [], "learnt": [], "rejected": []}
            row = self.dice.choice(strays if number % 6 == 5 else usual)()
            rows.append({"id": number} | self.dice.choice(self._extras()) | row)
        return rows

    def _extras(self):
        return [
            *[{}] * 4,
            {"input_ids": [1, 2, 3], "labels": [1, 2, 3]},
            {"labels": ["tag"]},
            {"text": "An old rendering"},
            {"chat_template_kwargs": {"enable_thinking": False}},
        ]

    def text(self, kind):
        number = next(self._numbers)
        # A text that is valid JSON is the one that `datasets` may turn into a number.
        text = self.dice.choice([f"{number}.50", *(f"T{number}{end}" for end in _ENDINGS)])
        self._now[kind].append(text)
        return text

    def message(self, role, kind):
        text = self.text(kind)
        alias = {"user": "human", "assistant": "gpt"}.get(role, role)
        return self.dice.choice(
            [
                *[say(role, text)] * 5,
                say(alias, text),
                say(role, [{"type": "text", "text": text}]),
                {"role": role, "text": text},
                {"role": role, "content": None, "value": text},
            ]
        )

    def prompt(self):
        system = [say("system", self.text("given"))] if self.dice.random() < 0.2 else []
        return [*system, self.message("user", "given")]

    def chat(self):
        messages = [*self.prompt(), self.message("assistant", "learnt")]
        if self.dice.random() < 0.4:
            messages += [self.message("user", "given"), self.message("assistant", "learnt")]
        return {"messages": messages} | self.dice.choice([{}, {}, {"prompt": "A title"}])

    def _tool(self):
        name = self.dice.choice(["pier", "gate"])
        schema = {"type": "object", "properties": {name: {"type": "string", "description": "It."}}}
        function = {"name": f"find_{name}", "description": "Find it.", "parameters": schema}
        return function, {"name": function["name"], "arguments": {name: "north"}}

    def calling(self):
        function, call = self._tool()
        if self.dice.random() < 0.3:
            call["arguments"] = json.dumps(call["arguments"])
        elif self.dice.random() < 0.3:  # as Arrow fills them in
            call["arguments"]["deck"] = function["parameters"]["properties"]["deck"] = None
        called = say("assistant", None, tool_calls=[{"type": "function", "function": call}])
        result = say("tool", f"R{next(self._numbers)}")
        self._now["given"].append(result["content"])
        messages = [*self.prompt(), called, result, self.message("assistant", "learnt")]
        return {"messages": messages, "tools": [{"type": "function", "function": function}]}

    def sharegpt(self):
        function, _ = self._tool()
        turns = [("human", self.text("given")), ("gpt", self.text("learnt"))]
        row = {"conversations": [{"from": role, "value": text} for role, text in turns]}
        return row | self.dice.choice([{}, {"tools": json.dumps([function])}])

    def functions(self):
        function, call = self._tool()
        called = say("assistant", None, function_call=call)
        return {"messages": [*self.prompt(), called], "functions": [function]}

    def alpaca(self):
        asked = {"instruction": self.text("given"), "input": self.text("given")}
        return asked | {"output": self.text("learnt")}

    def completion(self):
        if self.dice.random() < 0.4:
            return {"prompt": self.text("given"), "completion": self.text("learnt")}
        prompt = self.prompt()
        if self.dice.random() < 0.4:
            prompt += [self.message("assistant", "given"), self.message("user", "given")]
        return {"prompt": prompt, "completion": [self.message("assistant", "learnt")]}

    def labelled(self):
        row = self.completion()
        if isinstance(row["prompt"], list) and self.dice.random() < 0.3:
            row = {"messages": row["prompt"] + row["completion"]}
        return row | {"label": self.dice.random() < 0.5}

    def pair(self):
        if self.dice.random() < 0.3:
            replies = {"chosen": self.text("learnt"), "rejected": self.text("rejected")}
            return {"prompt": self.text("given")} | replies
        prompt = self.prompt()
        chosen, rejected = ([self.message("assistant", kind)] for kind in ("learnt", "rejected"))
        if self.dice.random() < 0.5:
            return {"chosen": prompt + chosen, "rejected": prompt + rejected}
        return {"prompt": prompt, "chosen": chosen, "rejected": rejected}

    def broken(self):
        self._now["is_broken"] = True
        question, reply = self.dice.choice([(None, "Yes"), ("Tea?", ""), ("Tea?", None)])
        return {"messages": [say("user", question), say("assistant", reply)]}
