"""A server's bill for input, under each of OpenAI's two published rules for its prompt cache."""

import os

from endpoint import completion

READ, WRITE = 0.1, 1.25  # Of the price of input.


def blocks_of(request):
    """Each piece of the prompt, and whether it is marked as the end of a prefix."""
    for message in request["messages"]:
        yield f"<{message['role']}>", False
        content = message["content"] or ""
        for part in content if isinstance(content, list) else [{"text": content}]:
            yield part["text"], "prompt_cache_breakpoint" in part


class CachingServer:
    """By the old rule any prefix that was sent can be read, and by the new only one so written."""

    def __init__(self, script, new_rule):
        self.script, self.new_rule = script, new_rule
        self.last, self.written = "", set()
        self.bill = self.perfect = 0  # The second is with every repeated prefix read.

    def __call__(self, request):
        prompt, ends = "", []
        for text, is_marked in blocks_of(request):
            prompt += text
            ends += [len(prompt)] * is_marked
        common = len(os.path.commonprefix([prompt, self.last])) // 4  # noqa: RUF071
        size, self.last = len(prompt) // 4, prompt
        details = {"cached_tokens": common // 128 * 128 if common >= 1024 else 0}
        if self.new_rule:
            is_explicit = request.get("prompt_cache_options", {}).get("mode") == "explicit"
            details = self._by_breakpoints(prompt, ends if is_explicit else [*ends, len(prompt)])
        read, written = details["cached_tokens"], details.get("cache_write_tokens", 0)
        self.bill += size - read - written + READ * read + WRITE * written
        self.perfect += size - common + READ * common
        messages = [{"role": "user", "content": prompt}]
        usage = {"prompt_tokens": size, "completion_tokens": 9, "prompt_tokens_details": details}
        return completion(self.script(request | {"messages": messages}), usage=usage)

    def _by_breakpoints(self, prompt, ends):
        read = max((len(prefix) for prefix in self.written if prompt.startswith(prefix)), default=0)
        kept = [end for end in ends[-4:] if end // 4 >= 1024]
        self.written |= {prompt[:end] for end in kept}
        return {
            "cached_tokens": read // 4,
            "cache_write_tokens": max([read, *kept]) // 4 - read // 4,
        }
