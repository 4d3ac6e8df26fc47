"""One line on each status and symbol that a report can show."""

import re
from collections.abc import Iterable

STATUSES = {
    "superior": "The difference is clearly above zero.",
    "non-inferior": "Any loss is clearly less than the margin.",
    "inferior": "The loss is clearly more than the margin.",
    "inconclusive": "The data allow both a loss beyond the margin and none.",
    "withheld": "A premise fails, so there is no verdict.",
    # d' and its verdicts
    "assumes normal": "The result holds in d', and the ROC area does not confirm it.",
    "not normal": "The responses are not normal, so the ROC area is the better guide.",
    "not seen": "The set does not show the signal.",
    "seen in neither set": "Neither set shows the signal.",
    "inserted": "The lesion went into finished images, and so never met the method.",
    "inverted": "The classes differ against the signal's contrast.",
    "dark target": "The target was taken to be bright, and is dark.",
    "unlike the signal": "The classes differ beside the target about as much as on it.",
    "lower bound": "The template was learnt from the images, so the true value is higher.",
    "finer than a grey": "Whole numbers were smoothed to fractions, which an observer can undo.",
    "premise fails": "The images failed a check, which the findings name.",
    # Doses
    "unbounded": "A limit lies outside the doses that were tested.",
    "extrapolated": "The estimate lies outside the doses that were tested.",
    "undetermined": "The doses give limits at most, and no estimate.",
    "no power law": "d' does not follow a power of the dose, so the limits are tested doses.",
    "not reached": "The set is worse than the reference even at its highest dose.",
    "below the lowest dose": "The set is better than the reference even at its lowest dose.",
    # Windows
    "none": "No level keeps that share.",
    "undetectable": "The signal is not detected even without a window.",
    "signal hidden": "The window shows every site alike.",
    "separated": "Every present case scores above every absent one, so d_a is infinite.",
    "one class constant": "All the scores of one class are equal.",
    "both classes constant": "All the scores of each class are equal.",
    "few images": "There are too few sites for the choice to be certain.",
    "clipped": "Every window hides the lesion.",
    # Ratings and choices
    "no interior point": "Every operating point lies on an edge, so no curve is fitted.",
    "one point": "There is one operating point, so no curve is fitted.",
    "b tends to zero": "The operating points lie on a level line, so no curve is fitted.",
    "b tends to infinity": "The operating points lie on an upright line, so no curve is fitted.",
    "not converged": "The fit found no best curve.",
    "all tied": "All the ratings are equal.",
    "no variance": "Nothing varies that could give an error.",
    "reversed": "A reader seems to have used the scale backwards.",
    "not the reference": "Only comparisons with the reference get a verdict.",
    "one modality": "There is nothing to compare.",
    "partly paired": "The modalities do not all share their readers, so there is no overall test.",
    "unfinished": "The reader has not finished a set.",
    "at chance": "The answers cannot be told from guesses.",
    "all correct": "Every answer was right, so only an upper limit is known.",
    "does not fit": "The model does not describe the answers.",
    "no usable step": "No amplitude had both right and wrong answers.",
    "not separated": "The images' noise varied too little to tell static from induced noise.",
    "beats the observer": "The reader does better than the model without any noise.",
    # Phantoms
    "too noisy": "The contrast is too low for the noise to give a TTF.",
    "too small": "The rod is too narrow for its blur to give a TTF.",
    "sharper than the pixels": "The TTF does not fall to 50% within what the pixels can show.",
    "low contrast": "The rod is scored by a model observer, and has no TTF.",
    "no TTF": "This needs the rod's TTF, which is withheld.",
    "squares too small": "The noise squares are less than twice as wide as the disk.",
    "like an empty place": "A place without a rod scores as much.",
    "too few clean places": "There is too little uniform background near the rod.",
    "within": "The change is within the tolerance.",
    "outside": "The change is significant, and beyond the tolerance.",
    "imprecise": "The change is beyond the tolerance, but could be chance.",
    "missing": "The baseline has this measure, and this scan does not.",
    "gone": "A faint rod of the baseline was not found.",
    "not tested": "One of the scans has no value.",
}

_SYMBOLS = {
    "d'": "The distance between the responses with and without a signal, in SDs. At 2, a choice "
    "between two images is right 92 times in 100.",
    "d_a": "The d' that a ROC area implies.",
    "SNR_a": "The difference between the classes' mean scores, over their SD.",
    "ROC": "The curve of true against false positives. Its area is 0.5 for guesses, and 1 at best.",
    "LROC": "The same curve, where a signal counts only if it is also located.",
    "EFROC": "The same for images that can hold several signals.",
    "NPW": "The non-prewhitening observer, whose template is the signal.",
    "NPWE": "The non-prewhitening observer, with a filter for the eye.",
    "NPS": "The noise power spectrum.",
    "TTF": "The task transfer function: the contrast that is kept at each frequency.",
    "f50": "The frequency at which the TTF falls to 50%.",
    "β": "The exponent of a noise whose power falls as 1 / f^β.",
    "∞": "No finite value or limit can be given.",
    "\N{EN DASH}": "There is no value, or nothing to remark.",
}


def statuses(shown: Iterable[str], explained: set[str]) -> dict[str, str]:
    """Those that are not `explained` yet, which they then are."""
    new = {each: STATUSES[each] for each in shown if each in STATUSES and each not in explained}
    explained.update(new)
    return new


def symbols(text: str) -> dict[str, str]:
    return {
        symbol: meaning
        for symbol, meaning in _SYMBOLS.items()
        if re.search(rf"(?<!\w){re.escape(symbol)}(?!\w)", text)
    }
