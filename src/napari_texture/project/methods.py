"""The methods paragraph of a report: what was done, with which settings, and whom to cite."""

from .._core.units import PixelSize
from ..batch.report import counted
from . import objects
from .manifest import Options
from .review import Review

_REFERENCES = {
    "Xia": "Xia G-S, Delon J, Gousseau Y (2010). Shape-based invariant texture indexing. "
    "International Journal of Computer Vision 88.",
    "Southam": "Southam P, Harvey R. Compact rotation-invariant texture classification.",
    "Geurts": "Geurts P, Ernst D, Wehenkel L (2006). Extremely randomized trees. "
    "Machine Learning 63.",
    "ASTM": "ASTM E562. Standard test method for determining volume fraction by systematic "
    "manual point count.",
    "Olofsson": "Olofsson P, Foody GM, Herold M, Stehman SV, Woodcock CE, Wulder MA (2014). Good "
    "practices for estimating area and assessing accuracy of land change. Remote Sensing of "
    "Environment 148.",
}


def methods(project: Review, reported: set[str]) -> tuple[str, list[str]]:
    """Return the paragraph on the images of these names, and its references."""
    manifest, cited = project.manifest, dict[str, int]()

    def cite(*keys: str) -> str:
        return f"[{', '.join(str(cited.setdefault(key, len(cited) + 1)) for key in keys)}]"

    entries = [entry for entry in manifest.included if entry.name in reported]
    summaries = [summary for summary in map(project.summary, entries) if summary]
    sizes = {_size(manifest.size_of(entry)) for entry in entries}
    painted = sum(bool(entry.painted) for entry in manifest.included)
    is_whole = project.task == "classify"
    given = "the classes given to" if is_whole else "strokes painted on"
    teachers = [f"{given} {counted(painted, 'image')}"] * bool(painted)
    teachers += ["a library of examples"] * bool(manifest.library)
    size = _listed(sorted(sizes)) if len(sizes) <= 3 else "varying by image"
    names = [name for label, name in project.classes.items() if label in manifest.used_labels]
    sentences = [
        f"We {'classified' if is_whole else 'segmented'} {counted(len(entries), 'image')} in "
        f"{counted(len(set(map(project.group, entries))), 'group')} (pixel size "
        f"{size}) into {_listed(names)} "
        f"with napari-texture {_listed(sorted({summary.version for summary in summaries}))}, "
        f"which learned from {_listed(teachers) or 'examples'}."
    ]
    sources = f"the tree of shapes {cite('Xia')} and the sieve {cite('Southam')}"
    if is_whole:
        sentences.append(f"Each image was described by statistics that include those of {sources}.")
    else:
        settings = dict.fromkeys(_settings(each.options, project.classes) for each in summaries)
        sentences.append(
            f"Pixels were described by multiscale filters, {sources}, classified by an ensemble of "
            f"extremely randomised trees {cite('Geurts')} and linear discriminants, and "
            f"regularised by a Potts model ({'; for other images '.join(settings)})."
        )
    accepted = sum(bool(entry.accepted) for entry in entries)
    sentences.append(f"Of the results, {accepted} of {len(entries)} were accepted by eye.")
    if masked := sum(bool(entry.left_out) for entry in entries):
        sentences.append(f"Parts of {counted(masked, 'image')} were masked by hand.")
    if excluded := len(project) - len(manifest.included):
        sentences.append(f"We excluded {counted(excluded, 'further image')}.")
    if not is_whole:
        sentences.append(
            "Area fractions leave out data bars and frames, and are given as the mean over a "
            "group's fields, with the standard deviation and Student's 95% confidence interval."
        )
    checks = [
        check for check in map(project.saved_check, project.groups) if check and check.n_answered
    ]
    if points := sum(check.n_answered for check in checks):
        skipped = sum(check.answers.count(None) for check in checks)
        untold = f" ({skipped:,} more could not be told)" * bool(skipped)
        sentences.append(
            f"The fractions of {counted(len(checks), 'group')} were verified by a point count "
            f"{cite('ASTM')} of {counted(points, 'random point')} in all{untold}. The points "
            "were stratified by segmented class and confidence, judged without the segmentation "
            f"in view, never used for training, and weighted by their strata's areas "
            f"{cite('Olofsson')}. Their 95% score intervals, corrected for continuity, are for "
            "the imaged area of a group."
        )
    if options := project.object_options(entries[0]):
        sentences.append(objects.method(project, options))
    return " ".join(sentences), [_REFERENCES[key] for key in cited]


def _size(size: PixelSize | None) -> str:
    if size is None:
        return "not known"
    lengths = dict.fromkeys(f"{length:.4g}" for length in size.sizes.values())
    return f"{' × '.join(lengths)} {size.unit}"


def _settings(options: Options, names: dict[int, str]) -> str:
    factors = options.smoothness
    if isinstance(factors, dict):
        smoothness = _listed([f"{f:g} for {names[k]}" for k, f in factors.items() if k in names])
    else:
        smoothness = f"{factors:g}"
    unknown = ", unknown textures left unlabelled" * options.leave_unknown
    return f"smoothness {smoothness or 1}, texture size {options.texture_size:g}{unknown}"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
