"""The user's own instructions for the agent."""

from pathlib import Path

from attrs import frozen

from evosmith import Asset, ConfigError, LearnerContext, digest
from evosmith_kit import as_given, read_asset_file


@frozen
class Instructions:
    """A text file, such as a system prompt, that the agent is shown on every task. Learning may revise its copy."""

    file: Path

    def start(self) -> None:
        self.assets(None)

    def assets(self, ctx: LearnerContext | None) -> list[Asset]:
        text = read_asset_file(self.file).strip()
        if not text:
            raise ConfigError(f"library: {self.file} is empty. Write the agent's instructions in it, or leave it out.")
        about = f"The instructions in {self.file.name}"
        data = {"original_digest": digest(text.splitlines())}  # By this, a copy in a task's folder is known.
        return [as_given(Asset("instructions", self.file.name, about, text, pinned=True, data=data))]
