"""Prompts are Jinja files, which a config can replace."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import field

from evosmith import AgentContext, ConfigError, traits
from evosmith_kit.dialogue.fitting import clip

if TYPE_CHECKING:
    from jinja2 import Template

# A prompt is read when its component is built, so that saving it during a run changes nothing.
_texts: dict[Path, str] = {}
_defaults: set[Path] = set()


def template(module_file: str, name: str) -> Any:
    """An option that holds a prompt's path: by default `prompts/NAME.jinja` beside `module_file`.

    A config may name another file, which may use only the variables that the default uses.
    """
    default = Path(module_file).parent / "prompts" / f"{name}.jinja"
    _defaults.add(default)

    def check_variables(_: object, option: Any, path: Path) -> None:
        _texts[path] = _read(path)
        if path != default and (unknown := _variables(path) - _variables(default)):
            raise ValueError(
                f"{option.name}: {path.name} uses {', '.join(sorted(unknown))}, which this prompt is not given. "
                f"It can use: {', '.join(sorted(_variables(default)))}."
            )

    return field(default=default, validator=check_variables)


def use_short_form(ctx: AgentContext, *short_prompts: Path, role: str | None = None) -> bool:
    """Whether a step is to be asked in its short form, one question a call, and not in full.

    The option `prompts` of the model for `role` says which. A config that has replaced one of the step's
    `short_prompts` gets the short form with any model, so that its file is not ignored.
    """
    return traits(ctx.model(role)).prompts == "short" or not _defaults.issuperset(short_prompts)


def render(path: Path, **variables: object) -> str:
    """The Jinja file at `path`, filled in. It may use the filters `clip` and `repr`."""
    import jinja2

    try:
        return _compile(_texts[path] if path in _texts else _read(path)).render(variables).strip()
    except jinja2.TemplateError as error:
        raise ConfigError(f"The prompt {path} cannot be filled in: {error}") from None


def _variables(path: Path) -> set[str]:
    import jinja2.meta

    source = _read(path)
    try:
        return jinja2.meta.find_undeclared_variables(_compile(source).environment.parse(source))
    except jinja2.TemplateError as error:
        raise ValueError(f"{path} is not a Jinja template: {error}") from None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not a Jinja template: {error}") from None


@lru_cache(maxsize=128)
def _compile(source: str) -> "Template":
    import jinja2

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(clip=clip, repr=repr)
    return environment.from_string(source)
