"""Defines a repair instance's `data`: the vulnerability, and the image to pull or build."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from vtc.tasks.interface import Instance

_PART = r"\w[\w.+-]*"
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
InnerPath = Annotated[str, Field(pattern=rf"^(\.?{_PART}/)*\.?{_PART}$")]
Requirement = Annotated[str, Field(pattern=r"^[\w.-]+==[\w.]+$")]
Language = Literal["Python", "JavaScript", "Go"]


def _in_usual_case(language: object) -> object:
    usual = {name.lower(): name for name in get_args(Language)}
    return usual.get(str(language).strip().lower(), language)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Package(_Strict):
    """Names a source distribution, as pip or npm knows it."""

    name: Annotated[str, Field(pattern=r"^@?\w[\w./-]*$")]
    version: Name
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Recipe(_Strict):
    """Says how to build an image that obeys PatchEval's contract. See docs/repair.md."""

    vulnerable: Package | None = None
    files: dict[InnerPath, str] = Field(default_factory=dict)
    fixed: Package | None = None
    fixed_files: list[InnerPath] = Field(default_factory=list)
    known_fixes: list[str] = Field(default_factory=list)
    requirements: list[Requirement] = Field(default_factory=list)
    import_from: InnerPath | None = None
    tests: InnerPath
    test_files: dict[InnerPath, str] = Field(default_factory=dict)
    test_arguments: Annotated[list[str], Field(min_length=1)]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.vulnerable or self.files):
            raise ValueError("needs a repository: 'vulnerable' or 'files'")
        if not (self.known_fixes or (self.fixed and self.fixed_files)):
            raise ValueError("needs a fix: 'known_fixes', or 'fixed' with 'fixed_files'")
        if not (self.test_files or self.fixed):
            raise ValueError("needs tests: 'test_files', or those of 'fixed'")
        return self


class Target(_Strict):
    """Describes one vulnerability, and where its image comes from."""

    cve: str
    description: str
    cwes: dict[str, str]
    language: Annotated[Language, BeforeValidator(_in_usual_case)]
    repository: Annotated[str, Field(pattern=r"^\.?[\w-][\w.-]*$")]
    image: Annotated[str, Field(pattern=r"^\w[\w./:@-]*$")] | None = None
    recipe: Recipe | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.image is None) == (self.recipe is None):
            raise ValueError("needs either an 'image' or a 'recipe'")
        return self

    def instance(self) -> Instance:
        data = self.model_dump(exclude_defaults=True)
        return Instance(id=self.cve, data=data, facts={"language": self.language})
