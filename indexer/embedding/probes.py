"""Built-in texts on unrelated subjects, for calibrating a model and checking its compiled form."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from indexer.embedding.base import Vectors

PASSAGES = (
    "Sourdough\nFeed the starter the night before. Mix flour and water, rest for an hour, then add the salt. Fold "
    "every thirty minutes until the dough holds its shape, and bake it in a covered pot at 240 °C.",
    "Postgres > Slow queries\nRun `EXPLAIN ANALYZE` first. A sequential scan on a large table usually means a missing "
    "index:\n```sql\nCREATE INDEX CONCURRENTLY orders_by_customer ON orders (customer_id, created_at DESC);\n```",
    "The fall of Constantinople\nIn 1453 the Ottoman army besieged the city for fifty-three days. Cannon breached "
    "walls that had stood for a thousand years, and the last emperor died in the fighting.",
    "Weekly meeting\n- [x] Send the revised budget to finance\n- [ ] Book interviews for the designer role\n- [ ] Ask "
    "legal about the supplier contract\nThe launch moves to the second week of March.",
    "Knee rehabilitation\nThree sets of ten slow step-downs, twice a day. Mild soreness is expected, but swelling "
    "means that the load was too high. No running until a single-leg squat is free of pain.",
    "Eigenvalues\nA square matrix $A$ has the eigenvalue $\\lambda$ if $Av = \\lambda v$ for some non-zero $v$. For a "
    "symmetric matrix all of them are real and the eigenvectors can be chosen orthogonal.",
    "Tomatoes\nSow indoors six weeks before the last frost. Pinch out the side shoots, water at the roots, and tie "
    "the stems to canes. Brown patches on the leaves after a wet August are probably blight.",
    "Jazz harmony\nOver a two-five-one, the seventh of each chord falls by a half step to the third of the next. "
    "Practise rootless voicings in all twelve keys with the left hand alone.",
    "Mortgage\n| Term | Rate | Monthly |\n|---|---|---|\n| 2 years | 4.9% | 1,310 |\n| 5 years | 4.4% | 1,245 |\n"
    "Overpaying by more than a tenth in one year brings a penalty.",
    "Octopuses\nTwo thirds of their neurons lie in the arms. They taste what they touch, change colour though they "
    "seem to be colour-blind, and most live for little more than a year.",
    "Journal\nSlept badly and woke up still cross about yesterday. Rang my sister, who made me laugh about it. I "
    "should say what bothers me sooner instead of letting it grow.",
    "Trip to Peru\nFly to Cusco and spend two days getting used to the altitude. The train leaves at 06:10; passports "
    "are checked at the gate. Bring a rain jacket and small notes for the markets.",
)

# Other scripts and odd shapes reach activations that English prose does not.
ODDITIES = (
    "Der Mietvertrag kann mit einer Frist von drei Monaten gekündigt werden; die Kaution wird später zurückgezahlt.",
    "长江是亚洲最长的河流，发源于青藏高原，流经十一个省级行政区，最后在上海注入东海。",
    "Зимой озеро покрывается прозрачным льдом, и по нему прокладывают автомобильную дорогу.",
    "ต้มยำกุ้งเป็นอาหารไทยที่มีรสเปรี้ยวและเผ็ด ใส่ตะไคร้ ข่า และใบมะกรูด",
    "تدور الأرض حول الشمس مرة كل سنة. 新幹線は東京と大阪を結びます。 मानसून जून में आता है।",
    "template <class T>\nstruct Node {\n    std::unique_ptr<Node<T>> next;  // error C2065\n    T value{};\n};\n",
    "how do I undo my last git commit?",
    "tax",
)

# Each is answered by the passage in the same place.
QUESTIONS = (
    "How hot should the oven be for sourdough?",
    "What does a sequential scan in Postgres mean?",
    "When was Constantinople besieged?",
    "When is the launch?",
    "When can I run again after hurting my knee?",
    "Are the eigenvalues of a symmetric matrix real?",
    "What causes brown patches on tomato leaves?",
    "How do I practise jazz voicings?",
    "What is the rate of the five-year mortgage?",
    "How long does an octopus live?",
)
# The first of the oddities answer these, which only a model of many languages can tell.
FOREIGN_QUESTIONS = (
    "With how much notice can the lease be ended?",
    "Which is the longest river in Asia?",
    "What covers the lake in winter?",
)
ANSWERED = tuple(zip(QUESTIONS, PASSAGES, strict=False))
UNANSWERED = tuple(zip(QUESTIONS, PASSAGES[2:], strict=True))
ANSWERED_ABROAD = tuple(zip(FOREIGN_QUESTIONS, ODDITIES, strict=False))
PAIRS = (*ANSWERED, *UNANSWERED, *ANSWERED_ABROAD)


class Scale(NamedTuple):
    """What a cross-encoder's logits mean."""

    unanswered: float
    """This is the typical logit of a passage on another subject."""
    answered: float
    """This is the typical logit of one that answers."""
    answered_abroad: float
    """This is the typical logit of one that answers in another language."""

    def relevance(self, logits: Vectors) -> Vectors:
        """Put logits on the scale where a passage on another subject is 0 and an answer about 1, whatever the model."""
        return (logits - self.unanswered) / (self.answered - self.unanswered)


def scale_of(logits: Sequence[float]) -> Scale:
    """Return the scale of a cross-encoder that gives these logits for `PAIRS`."""
    of_pair = dict(zip(PAIRS, logits, strict=True))
    return Scale(*(median(map(of_pair.__getitem__, pairs)) for pairs in (UNANSWERED, ANSWERED, ANSWERED_ABROAD)))


def tells_answers(logits: Vectors) -> bool:
    """Whether these logits for `PAIRS` put nearly every answer above every passage on another subject."""
    if logits.ndim != 1:
        return False
    answered, unanswered, _ = np.split(logits, [len(ANSWERED), len(ANSWERED) + len(UNANSWERED)])
    return bool((answered > unanswered.max()).mean() >= 0.8)


def unrelated_cosine(rows: Vectors) -> float:
    """Return the median cosine between the unit rows of `PASSAGES`."""
    cosines = rows @ rows.T
    distinct_pairs = np.triu_indices(len(rows), k=1)
    return float(np.median(cosines[distinct_pairs]))
