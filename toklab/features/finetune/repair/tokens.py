"""Give a tokenizer the markers, the EOS and the pad token that its template needs."""

import json
import re
from dataclasses import replace
from itertools import filterfalse

from toklab.conversations.checks.rendering import listed
from toklab.conversations.checks.round_trip import unmatched_markers
from toklab.conversations.checks.template import missing_markers, writes_token
from toklab.conversations.renderer import Renderer, Renderers
from toklab.conversations.template.probes import rendered, with_reasoning
from toklab.conversations.template.profile import profile
from toklab.conversations.template.turns import extents
from toklab.features.finetune.audit.model_files import positional_ids
from toklab.features.finetune.audit.pipeline import unmatched_roles
from toklab.features.finetune.repair.pipeline import with_sound_pipeline, with_spec
from toklab.features.finetune.repair.result import Change
from toklab.tokenizer.internals import engine_of, settings_of

_NEW_PAD = "<|pad|>"
_NEW_EOS = "<|endoftext|>"
# In the order of preference: a token that was meant for padding, or that no conversation uses.
_PAD_NAMES = (r"(?<![a-z])pad(?![a-z])", r"end_?of_?text", r"reserved|unused|placeholder|extra_id")
_VISION = re.compile("vision|image|video|audio|fim", re.IGNORECASE)  # <|image_pad|> is no padding
_SHOWN_TO_USERS = re.compile("think|thought|reason|tool", re.IGNORECASE)


class TokenRepair:
    """Each step may replace `tokenizer`, and says so in `changes`."""

    def __init__(self, renderers: Renderers, *, add_tags: bool, former_template: str) -> None:
        """With `add_tags`, tool and reasoning tags become tokens too, unless the model has learnt
        them in pieces from its `former_template`."""
        self.tokenizer, self.changes = with_sound_pipeline(renderers.tokenizer)
        self.stop_tokens: tuple[str, ...] = ()
        renderer = renderers.default
        self._templates = [each for each in (renderer, renderers.tool_use) if each is not None]
        if renderer is not None:
            self._supply_eos(renderer)
            tags = self._tags(former_template) if add_tags else []
            self._add_markers(renderer, tags)
        self._match_everywhere()
        if renderer is not None:
            self._set_stops(renderer)
        self._set_pad()

    def _current(self, renderer: Renderer) -> Renderer:
        return replace(renderer, tokenizer=self.tokenizer)

    def _role(self, role: str) -> str | None:
        return settings_of(self.tokenizer).roles.get(role)

    def _set_role(self, role: str, text: str, reason: str) -> None:
        was, size = self._role(role), self.tokenizer.vocab_size
        self.tokenizer = self.tokenizer.add_special_tokens(**{role: text})
        new = ", a new token" if self.tokenizer.vocab_size > size else ""
        self.changes.append(Change(role, f"{was or 'none'} → {text}{new}: {reason}."))

    def _supply_eos(self, renderer: Renderer) -> None:
        if self._role("eos_token") is None and "eos_token" in renderer.source:
            self._set_role("eos_token", _NEW_EOS, "the template writes EOS, and there was none")

    def _tags(self, former_template: str) -> list[str]:
        """The tool and reasoning tags that the templates write within turns, and not in prose."""
        found = []
        for renderer in map(self._current, self._templates):
            probes = profile(renderer).probes
            for _, whole in rendered(renderer, [with_reasoning(each.request) for each in probes]):
                start = extents(whole).get(0, (0, 0))[1]
                found += renderer.marker.findall(whole.text, start)
            closing = (f"</{tag[1:]}" for tag in list(found))
            found += [tag for tag in closing if tag in renderer.source]
        return [tag for tag in found if _SHOWN_TO_USERS.search(tag) and tag not in former_template]

    def _add_markers(self, renderer: Renderer, tags: list[str]) -> None:
        """Reasoning and tool tags stay ordinary, so that skip_special_tokens keeps them."""
        renderer = self._current(renderer)
        known = profile(renderer)
        missing = list(missing_markers(renderer, [*known.markers, *tags]))
        ordinary = [m for m in missing if _SHOWN_TO_USERS.search(m) and m not in known.stop_tokens]
        special = [marker for marker in missing if marker not in ordinary]
        if special:
            self.tokenizer = self.tokenizer.add_special_tokens(special)
        if ordinary:
            self.tokenizer = self.tokenizer.add_tokens(ordinary)
        if missing:
            added = ", ".join([*special, *ordinary])
            self.changes.append(Change("markers", f"Added {added}, which were split into pieces."))

    def _match_everywhere(self) -> None:
        engine = engine_of(self.tokenizer)
        unmatched = unmatched_roles(engine, settings_of(self.tokenizer).roles)
        for renderer in map(self._current, self._templates):
            for _, whole in profile(renderer).samples:
                unmatched += unmatched_markers(renderer, whole.text, engine.encode(whole.text))
        if not unmatched or engine.skeleton is None:
            return
        spec = json.loads(engine.tokenizer_json())
        for token in spec["added_tokens"]:
            if token["content"] in unmatched:
                token.update(normalized=False, single_word=False)
        step = f"Made {listed(unmatched)} match wherever it stands."
        self.tokenizer = with_spec(self.tokenizer, spec, step)
        self.changes.append(Change("markers", step))

    def _set_stops(self, renderer: Renderer) -> None:
        """A template that writes `eos_token` keeps its EOS, or its text would change."""
        known, eos = profile(self._current(renderer)), self._role("eos_token")
        stops = known.stop_tokens
        is_closed = bool(known.rule.closers) or not known.rule.openers
        is_free = "eos_token" not in renderer.source and (eos is None or is_closed)
        if stops and stops[0] != eos and is_free:
            self._set_role("eos_token", stops[0], "it is what ends an assistant's turn")
        self.stop_tokens = tuple(dict.fromkeys([*stops, *filter(None, [eos])]))

    def _set_pad(self) -> None:
        pad, eos = self._role("pad_token"), self._role("eos_token")
        templates = [self._current(each) for each in self._templates]
        stops = {eos, *(stop for each in templates for stop in profile(each).stop_tokens)}
        source = "".join(each.source for each in templates)

        def is_written(text: str) -> bool:
            return any(writes_token(each, profile(each).samples, text) for each in templates)

        if pad is None:
            reason = "batches need one"
        elif pad in stops:
            reason = "masking the old one hid the stop token"
        elif is_written(pad) and "pad_token" not in source:  # or the text would change with it
            reason = "masking the old one hid a marker of the template"
        else:
            return
        taken = {*stops, self._role("bos_token") if "bos_token" in source else None}
        free = [
            text
            for text in self.tokenizer.special_tokens
            if text not in taken and text not in source and not _VISION.search(text)
        ]
        named = (text for name in _PAD_NAMES for text in free if re.search(name, text, re.I))
        new = next(filterfalse(is_written, named), _NEW_PAD)
        # Whisper and CLIP misread a token that is appended, which is worse than the old pad.
        is_appended = new not in self.tokenizer.special_tokens
        if not is_appended or not any(positional_ids(self.tokenizer.add_special_tokens([new]))):
            self._set_role("pad_token", new, reason)
