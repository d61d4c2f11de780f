"""Kettle & Leaf, the made-up tea shop whose support agent the lessons build."""

from typing import TypedDict

from langchain_core.tools import tool

SYSTEM_PROMPT = "You are the support agent of Kettle & Leaf, a small tea shop. Be brief and kind."


class Product(TypedDict):
    category: str
    price: int
    stock: int


class Order(TypedDict):
    customer: str
    item: str
    total: int
    status: str


PRODUCTS: dict[str, Product] = {
    "sencha": {"category": "tea", "price": 12, "stock": 40},
    "oolong": {"category": "tea", "price": 18, "stock": 25},
    "rooibos": {"category": "tea", "price": 9, "stock": 0},
    "teapot": {"category": "teaware", "price": 34, "stock": 6},
    "mug": {"category": "teaware", "price": 14, "stock": 31},
    "kettle": {"category": "appliances", "price": 79, "stock": 3},
}

ORDERS: dict[str, Order] = {
    "A1001": {"customer": "maya", "item": "teapot", "total": 34, "status": "delivered"},
    "A1002": {"customer": "maya", "item": "sencha", "total": 24, "status": "shipped"},
    "A1003": {"customer": "omar", "item": "kettle", "total": 79, "status": "delivered"},
    "A1004": {"customer": "omar", "item": "oolong", "total": 18, "status": "packing"},
    "A1005": {"customer": "lena", "item": "mug", "total": 28, "status": "delivered"},
}


def find_order(order_id: str) -> Order:
    """The order with this number. Raises `LookupError` if there is none."""
    if order_id not in ORDERS:
        raise LookupError(f"There is no order {order_id}.")
    return ORDERS[order_id]


@tool
def lookup_order(order_id: str) -> str:
    """Look up where an order is: its item, total and delivery status."""
    order = find_order(order_id)
    return f"Order {order_id} ({order['item']}, ${order['total']}) is {order['status']}."


@tool
def check_stock(product: str) -> str:
    """Check the price of a product and how many are in stock."""
    name = product.lower()
    if in_category := [it for it, facts in PRODUCTS.items() if facts["category"] == name]:
        return f"Our range of {name} is: {', '.join(in_category)}."
    if name not in PRODUCTS:
        raise LookupError(f"We do not sell {product}. We sell {', '.join(PRODUCTS)}.")
    return f"The {name} costs ${PRODUCTS[name]['price']}, with {PRODUCTS[name]['stock']} in stock."


@tool
def refund_order(order_id: str) -> str:
    """Refund an order in full, giving the customer their money back."""
    # Nothing is recorded, so a cell gives the same output however often it runs.
    return f"Refunded ${find_order(order_id)['total']} for order {order_id}."


TOOLS = [lookup_order, check_stock, refund_order]
