"""The page in a browser, with a record of all that should not have happened."""

import re

from playwright.sync_api import expect

# Chromium itself logs every refused request as an error, whatever the page does about it.
REFUSED = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")


class Visit:
    def __init__(self, context, url, refusals):
        self.faults = []
        self.page = page = context.new_page()
        page.set_default_timeout(120_000)

        def on_console(message):
            refused = REFUSED.match(message.text)
            expected = refused and int(refused[1]) in refusals
            if message.type in ("error", "warning") and not expected:
                self.faults.append(message.text)

        def on_request(route):
            self.faults.append(f"outside request: {route.request.url}")
            route.abort()

        page.on("console", on_console)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        context.route(re.compile(f"^(?!(blob:)?{re.escape(url)}/)"), on_request)
        page.goto(url)

    def upload(self, name, content):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.locator("#file").set_input_files(file)
        expect(self.page.locator("#file-name")).to_have_text(name)
        self.until_read()

    def until_read(self):
        expect(self.page.locator("#file-hint")).not_to_have_text("Reading…")

    def fill(self, label, value):
        self.page.get_by_label(label).fill(str(value))
        self.page.keyboard.press("Tab")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        panel = self.page.get_by_role("tabpanel", name=name)
        expect(panel).to_have_attribute("aria-busy", "false")
        return panel

    def train(self, method="quick"):
        self.page.locator("#settings").evaluate("details => details.open = true")
        self.page.get_by_label("Method").select_option(method)
        self.page.locator("#start").click()

    def download(self, label="Download CSV"):
        with self.page.expect_download() as download:
            self.button(label).click()
        return download.value.path().read_bytes()

    def table(self, label):
        """Its rows, the header first, as lists of text."""
        rows = self.page.get_by_role("group", name=label, exact=True).locator("tr")
        expect(rows.first).to_be_visible()
        return [row.split("\t") for row in rows.all_inner_texts()]

    def pixels(self, canvas, colour):
        """How many of a canvas's pixels have exactly this (red, green, blue)."""
        return canvas.evaluate(
            """(canvas, colour) => {
                const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
                copy.drawImage(canvas, 0, 0);
                const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
                const wanted = new Uint32Array(Uint8Array.of(...colour, 255).buffer)[0];
                return new Uint32Array(data.buffer).filter((pixel) => pixel === wanted).length;
            }""",
            list(colour),
        )
