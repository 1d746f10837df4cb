"""Asks RDKit whether a molecule is valid, and for its descriptors, scaffold and ring systems."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from vtc.errors import Unavailable
from vtc.tasks.molecule.answer import NoCredit

RDKIT_VERSION = "2026.03.3"
# RDKit's time grows with the cube of a chain's length. ZINC250k's longest SMILES has 109.
MAX_SMILES_CHARACTERS = 500
ACYCLIC = "(acyclic)"
MAX_DRAWN_SMILES_LENGTH = 120

Mol = Any

# What rdkit.Chem.Descriptors calls under these names, cheapest first.
CALCULATORS = {
    "MolWt": rdMolDescriptors._CalcMolWt,
    "NumHDonors": rdMolDescriptors.CalcNumHBD,
    "TPSA": rdMolDescriptors.CalcTPSA,
    "NumHAcceptors": rdMolDescriptors.CalcNumHBA,
    "NumRotatableBonds": rdMolDescriptors.CalcNumRotatableBonds,
    "MolLogP": lambda mol: rdMolDescriptors.CalcCrippenDescriptors(mol)[0],
}

# RDKit reads up to white space and skips other bytes at the ends, so it sees only these.
_SMILES_ALPHABET = re.compile(r"[A-Za-z0-9\[\]()=#$:/\\@+\-%.*~<>]+")
_ATOM_MAP = re.compile(r":\d+(?=\])")
_STEREO_OR_ISOTOPE = re.compile(r"@+(?:(?:TH|AL|SP|TB|OH)\d*)?|[/\\]|(?<=\[)\d+")
_DUMMY_OR_QUERY = re.compile(r"[*~]|\[\d*#0+(?!\d)")
_IN_BRACKETS = re.compile(r"\[[^\]]*\]")
# A bond with a direction, or an atom in brackets other than a chiral C, NH, or a charged N or O.
_UNUSUAL = re.compile(r"[<>/\\]|\[(?!(?:C@@?H?|nH|[Nn]H?\d?\+|[NnO]-)\])")
# These elements have several valences, apart from the sulfur of a sulfonyl group.
_UNSETTLED = re.compile(rf"[BPIbp]|S(?!\(=O\)\(=O\))|{_UNUSUAL.pattern}")
_LINK = Chem.MolFromSmarts("*!@*")
_RING_CLOSURE = re.compile(r"\d(?![^\[]*\])")


class Identity(NamedTuple):
    """Holds the three canonical SMILES by which a molecule is counted."""

    molecule: str
    scaffold: str
    ring_system: str  # empty unless it was asked for


def rdkit_version() -> str:
    """Returns RDKit's version, or raises `Unavailable` if it is not the one that scores need."""
    if rdBase.rdkitVersion != RDKIT_VERSION:
        raise Unavailable(
            f"Molecules are scored with RDKit {RDKIT_VERSION} only, because descriptors change "
            f"between releases, and this is {rdBase.rdkitVersion}. Run `pip install "
            f"rdkit=={RDKIT_VERSION}`, or use `docker compose run molecule`."
        )
    return RDKIT_VERSION


def quiet() -> Any:
    """Keeps RDKit from echoing models' text to the terminal."""
    return rdBase.BlockLogs()


def parse(smiles: str) -> Mol:
    """Returns one whole, real molecule, without atom maps. Raises `NoCredit` for anything else."""
    if len(smiles) > MAX_SMILES_CHARACTERS:
        raise NoCredit("too_long")
    if not _SMILES_ALPHABET.fullmatch(smiles):
        raise NoCredit("invalid_smiles")
    # Maps go before parsing, since they can make a stereocentre of an atom that is none.
    mol = Chem.MolFromSmiles(_ATOM_MAP.sub("", smiles))
    if mol is None:
        raise NoCredit("invalid_smiles")
    if _DUMMY_OR_QUERY.search(smiles):
        raise NoCredit("dummy_or_query")
    if "." in smiles and len(Chem.GetMolFrags(mol)) > 1:
        raise NoCredit("several_fragments")
    return mol


def measure(mol: Mol, descriptor: str) -> float:
    """Returns the value of one of a molecule's descriptors."""
    # The order of atoms moves a sum by an ulp, which would decide a value that is on a bound.
    return round(float(CALCULATORS[descriptor](mol)), 6)


def identify(mol: Mol, smiles: str, *, with_ring_system: bool = False) -> Identity:
    """Returns the keys of a molecule. `mol` is `parse(smiles)`."""
    molecule = Chem.MolToSmiles(mol)
    if not mol.GetRingInfo().NumRings():
        return Identity(molecule, ACYCLIC, ACYCLIC)
    # An atom in brackets has a fixed number of hydrogens, which changes how side chains are cut.
    # So a molecule with needless or unusual ones is first read again from its canonical spelling.
    theirs, ours = (sorted(_IN_BRACKETS.findall(t.replace("@", ""))) for t in (smiles, molecule))
    if is_unusual := theirs != ours or _UNUSUAL.search(molecule):
        mol = Chem.MolFromSmiles(_STEREO_OR_ISOTOPE.sub("", molecule)) or mol
    scaffold = core = Chem.MolToSmiles(_with_rings(Chem.MurckoDecompose(mol)), isomericSmiles=False)
    if is_unusual or _UNSETTLED.search(core):
        # Reading it again settles aromaticity and hydrogens that the side chains had decided.
        scaffold = Chem.MolToSmiles(_read_core(core))
    return Identity(molecule, scaffold, _ring_systems(core) or scaffold if with_ring_system else "")


@lru_cache(maxsize=1 << 16)
def _ring_systems(core: str) -> str | None:
    """Returns a core's rings without the links between them, or None if it has no links."""
    mol = _read_core(core)
    # Walking the bonds from Python takes several times as long as this search.
    pairs = mol.GetSubstructMatches(_LINK, maxMatches=MAX_SMILES_CHARACTERS)
    if not (links := [mol.GetBondBetweenAtoms(*pair).GetIdx() for pair in pairs]):
        return None
    pieces = Chem.MolToSmiles(Chem.FragmentOnBonds(mol, links, addDummies=False)).split(".")
    return ".".join(sorted(filter(_RING_CLOSURE.search, pieces)))


def _read_core(smiles: str) -> Mol:
    """Reads a molecule without its side chains, which need not be a valid molecule."""
    return Chem.MolFromSmiles(smiles) or _with_rings(Chem.MolFromSmiles(smiles, sanitize=False))


def _with_rings(mol: Mol) -> Mol:
    """Works out the hydrogens and the rings of a molecule that has not been sanitised."""
    mol.ClearComputedProps()
    mol.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(mol)
    return mol


def picture(smiles: str) -> str | None:
    """Returns an SVG, or None for a key that is no molecule."""
    try:
        from rdkit.Chem.Draw import rdMolDraw2D
    except ImportError as error:
        raise Unavailable(f"RDKit cannot draw here: {error}") from error
    with quiet():
        mol = (
            Chem.MolFromSmiles(smiles)
            if len(smiles) <= MAX_DRAWN_SMILES_LENGTH and smiles.isascii()
            else None
        )
    if mol is None:
        return None
    canvas = rdMolDraw2D.MolDraw2DSVG(180, 120, -1, -1, True)  # text, not outlines of letters
    rdMolDraw2D.PrepareAndDrawMolecule(canvas, mol)
    canvas.FinishDrawing()
    return str(canvas.GetDrawingText())
