"""What a reader sees in a page."""

_FIND_CLIPPED_NUMBERS = r"""
() => {
    const clipped = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode;
        if (node.parentElement.closest("code, script, .minor")) continue;
        const frame = (node.parentElement.closest(".scrolls, .panel") ?? document.body).getBoundingClientRect();
        for (const match of node.data.matchAll(/\d([\d,.]*\d)?%?/g)) {
            const range = new Range();
            range.setStart(node, match.index);
            range.setEnd(node, match.index + match[0].length);
            const boxes = [...range.getClientRects()].filter(box => box.width);
            if (boxes.length > 1 || boxes.some(box => box.left < frame.left - 1 || box.right > frame.right + 1))
                clipped.push(node.data);
        }
    }
    return clipped;
}
"""


def read_column(table_view, column):
    return table_view.locator(f"tbody tr:not([hidden]) td[data-title='{column}']").all_text_contents()


def find_clipped_numbers(page):
    """The texts with a number that is split over two lines, or that extends beyond its panel or scrolling table."""
    return page.evaluate(_FIND_CLIPPED_NUMBERS)
