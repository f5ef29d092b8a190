"""The scratch repository: a checkout with two real bugs."""

import sys
from collections.abc import Mapping
from pathlib import Path

from teams_tui.config.home import project_root
from teams_tui.workspace.git.command import Git, git_for

TESTS = f"{Path(sys.executable).name} -m unittest"
SPLIT_TESTS, SHIPPING_TESTS = f"{TESTS} tests.test_split", f"{TESTS} tests.test_shipping"

SPLIT_BUG = "return [total // people] * people"
SHIPPING_BUG = "return 0 if subtotal > FREE_FROM else FLAT_RATE"

_FILES = {
    "README.md": """\
# Corner Shop

Checkout for a shop where friends order together and split the bill. Amounts are in cents.

- Shipping is free from $50.00.
- Open question: when a bill does not divide evenly, who pays the odd cent?
""",
    "shop/__init__.py": "",
    "shop/split.py": f'''\
def split(total, people):
    """Each person's share of a bill."""
    {SPLIT_BUG}
''',
    "shop/shipping.py": f'''\
FREE_FROM = 5000
FLAT_RATE = 495


def shipping(subtotal):
    """What delivery costs."""
    {SHIPPING_BUG}
''',
    "tests/__init__.py": "",
    "tests/test_split.py": """\
from unittest import TestCase

from shop.split import split


class Split(TestCase):
    def test_shares_add_up_to_the_bill(self):
        self.assertEqual(sum(split(10000, 3)), 10000)

    def test_nobody_pays_two_cents_more_than_a_friend(self):
        shares = split(10004, 5)
        self.assertLessEqual(max(shares) - min(shares), 1)
""",
    "tests/test_shipping.py": """\
from unittest import TestCase

from shop.shipping import shipping


class Shipping(TestCase):
    def test_free_from_fifty_dollars(self):
        self.assertEqual(shipping(5000), 0)

    def test_flat_rate_below_that(self):
        self.assertEqual(shipping(4999), 495)
""",
    "notes/ledger.md": "Each night the charges of every order are added up. A total that is one cent off is flagged.\n",
    "notes/tickets.md": """\
- "We split $100 three ways and my bank says $33.33. Who got the other cent?"
- "At the last place I paid a cent more than my sister. She has not let it go."
""",
    "notes/payments.md": "A declined card is retried. The retry must charge exactly the same amount.\n",
}


def build(root: Path, environ: Mapping[str, str]) -> None:
    for name, text in _FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    git = Git(git_for(project_root(Path.cwd())).program, root, environ)
    git = git.setting({"user.name": "teams-tui", "user.email": "demo@example.invalid"})
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Open the shop"]):
        git.run(*words)
