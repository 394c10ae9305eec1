"""Find the files that hold an identifier of the query whole, such as `inv-204`, and not only its words."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from indexer.text.tokens import tokens
from indexer.text.words import simplify
from indexer.view.lease import Lease
from indexer.view.view import View

_MOST_CHECKED = 200


def count_identifiers(lease: Lease, views: Iterable[View], identifiers: list[str]) -> Counter[str]:
    """Count, by path, how many of the identifiers each file of those views holds. This releases the lease's view."""
    to_check: defaultdict[str, list[re.Pattern[str]]] = defaultdict(list)
    for view in views:
        for identifier in identifiers:
            pattern = _whole(identifier)
            for doc_id in view.words.containing([word for word, _ in tokens(identifier)], _MOST_CHECKED):
                to_check[view[doc_id].path].append(pattern)
    counts: Counter[str] = Counter()
    for entry, document in lease.documents(to_check):
        simple = simplify(f"{entry.path}\n{document.text}")
        counts.update(entry.path for pattern in to_check[entry.path] if pattern.search(simple))
    return counts


def _whole(identifier: str) -> re.Pattern[str]:
    """Match it where no letter or digit goes on from either end. A version may have a "v" in front."""
    text = re.escape(identifier)
    # With the text in front of the look-behinds, `re` skips ahead to it instead of trying each place.
    return re.compile(rf"{text}(?<![^\W_v]{text})(?<!\d\.{text})(?![^\W_]|[.-]\d)")
