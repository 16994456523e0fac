import pytest


@pytest.fixture
def card(user, shoot):
    shots = {"a": (2, 0.3), "b": (9, 4), "c": (0, 0.2), "d": (5, 8)}
    user.open(*(shoot(f"{name}.png", pitch, 0, doubt) for name, (pitch, doubt) in shots.items()))
    user.press("8")
    return user


def names(entries):
    return "".join(entry.path.stem for entry in entries)


@pytest.mark.parametrize(
    ("order", "expected"),
    [("Outcome", "bdac"), ("Doubt, most first", "dbac"), ("Tilt, most first", "bdac")],
)
def test_it_sorts(card, order, expected):
    card.pick(card.window.sheet.order, order)
    assert names(card.window.sheet.cards.entries) == expected
    assert names(card.document.entries) == "abcd"


def test_commands_reach_only_what_the_filter_shows(card):
    sheet = card.window.sheet
    card.pick(sheet.filter, "Check this")
    assert names(sheet.cards.entries) == "bd" and names(card.document.selection) == "b"
    sheet.setFocus()
    card.press("Ctrl+A", "Del")
    assert names(card.document.entries) == "ac"


def test_a_card_is_chosen_by_keys_or_by_mouse(card):
    assert not card.window.filmstrip.isVisible()
    card.press("Right", "Right", "Return")
    assert card.entry.path.stem == "c" and card.page.isVisible()
    card.press("8")
    cards = card.window.sheet.cards
    card.click(cards.viewport(), cards.visualRect(cards.model().index(3)).center())
    card.press("4")
    assert card.entry.path.stem == "d" and card.page.look_around.isVisible()
    card.press("8", "N")
    assert card.entry.path.stem == "b" and card.page.isVisible()
