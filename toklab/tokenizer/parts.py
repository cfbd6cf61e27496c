"""The three parts of a Tokenizer. Editing and saving work on these, beneath the class itself."""

from dataclasses import dataclass, replace
from functools import cached_property

from toklab.tokenizer.engine import Engine
from toklab.tokenizer.settings import Origin, Settings


@dataclass(frozen=True)
class Parts:
    engine: Engine
    settings: Settings
    origin: Origin

    def edited(
        self, step: str, *, engine: Engine | None = None, settings: Settings | None = None
    ) -> "Parts":
        """A copy with the sentence `step` in its history, or these parts if nothing changed."""
        engine = engine or self.engine
        settings = settings or self.settings
        if engine is self.engine and settings == self.settings:
            return self
        old, new = (each.chat_templates.get("default") for each in (self.settings, settings))
        had_model = self.engine.sentencepiece_model is not None
        origin = replace(
            self.origin,
            source=None,
            revision=None,
            folder=None,
            edited_from=self.origin.model_folder,
            history=(*self.origin.history, step),
            grown=self.origin.grown or engine is not self.engine,
            template_replaced=self.origin.template_replaced or new != old,
            was_sentencepiece=self.origin.was_sentencepiece or had_model,
        )
        return Parts(engine, settings, origin)

    @cached_property
    def exported(self) -> "Parts":
        """The parts as transformers gets them, with the format's default roles."""
        engine, settings = self.engine.for_export(self.settings)
        return Parts(engine, settings, self.origin)
