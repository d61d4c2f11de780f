"""Kettle & Leaf's documents, for the retrieval lesson: Markdown, by file name."""

POLICIES = {
    "returns.md": """\
# Returns

## Changing your mind

You can return an unused item within 30 days for a full refund. From day 31 to day 60 we refund \
half of the price. You pay for the postage.

## Opened tea

We cannot take back tea once the packet is open, because it is food.

## Damaged goods

If an item arrives broken, send us a photo within 14 days. We will send a new one at no cost.

There is no need to post the pieces back. Wrap them in newspaper before you throw them away.

## When the money arrives

A refund goes to the card that you paid with, and takes five working days.
""",
    "delivery.md": """\
# Delivery

## Prices

Delivery costs $5, and is free for orders of $40 or more.

## Times

A parcel takes two to four working days. Orders placed before noon leave on the same day.

## Other countries

We ship to Ireland, France and Germany. The buyer pays any import tax.

## Nobody at home

The carrier tries twice, and then keeps the parcel at the depot for ten days.
""",
    "warranty.md": """\
# Warranty

## Kettles

It lasts for two years, and covers the switch and the heating element. It does not cover harm from \
limescale.

## Teapots and mugs

It lasts for six months, and covers faults in the glaze. It does not cover a piece that was dropped.
""",
    "tea.md": """\
# Our tea

## Brewing

Brew sencha for one minute at 70 degrees. Brew oolong for three minutes at 90 degrees.

## Caffeine

Rooibos has no caffeine. Sencha and oolong have about a third as much as coffee.

## Allergies

Our tea is packed in a room where nuts are handled. It contains no gluten or milk.

## Keeping it fresh

Tea keeps for a year in a closed tin, away from light and heat.
""",
    "gifts.md": """\
# Gifts

## Wrapping

Gift wrapping costs $3 and includes a handwritten note.

## Vouchers

A voucher is valid for twelve months, and cannot be exchanged for cash.
""",
}

# Each customer's own letters from the shop, which no other customer may read.
LETTERS = {
    "maya": {
        "letter-17.md": """\
# Letter to Maya

## Your discount

Your discount code is MAYA-20. We are sorry about the teapot.
""",
    },
    "omar": {
        "letter-18.md": """\
# Letter to Omar

## Your kettle

The replacement goes to 4 Mill Lane, Bath, on Friday.
""",
    },
}

# What a customer might ask, and words from the passage that answers it.
QUESTIONS = {
    "How much is shipping?": "Delivery costs $5",
    "Do you deliver to France?": "We ship to Ireland",
    "My mug came smashed. What now?": "send us a photo",
    "How long should I steep oolong?": "Brew oolong",
    "How long is the warranty on a kettle?": "two years",
    "Is your tea safe with a nut allergy?": "nuts are handled",
    "Can you wrap a present?": "Gift wrapping",
    "Can I return something that I have not used?": "within 30 days",
    "Which tea will not keep me awake?": "no caffeine",
    "Can I get an order sent abroad?": "We ship to Ireland",
    "Do the leaves go stale?": "keeps for a year",
    "What if I am out when the driver calls?": "tries twice",
}
