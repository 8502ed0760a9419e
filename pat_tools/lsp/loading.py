"""The one place where a file's voice gets its class."""

from pat_tools.checked import ModelParts
from pat_tools.lsp.default import DefaultVoice
from pat_tools.lsp.paper import PaperVoice
from pat_tools.lsp.voice import Voice


def from_parts(parts: ModelParts) -> Voice:
    return (DefaultVoice if parts.settings.get("selection", True) else PaperVoice).from_parts(parts)
