// Installs a .vsix in code-server, and uses it in Chromium as a person would.
//   node test/editor.mts VSIX NEW-HOME SCREENSHOT

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Page } from "playwright-core";

const ADDRESS = "127.0.0.1:8080";
const TIMEOUT_MS = 180_000;
const CONFIG = `// Sends the app's log to Loki.
loki.source.file "app" {
targets = [{"__path__" = "/var/log/app.log"}]
forward_to = [loki.write.central.receiver]
tail_from_ned = true
}

loki.write "central" {
endpoint {
url = sys.env("LOKI_URL")
max_backoff_retries = 5
}
}
`;

const TEMPLATE = `{% if journal_enabled %}
loki.source.journal "host" {
forward_to = [{{ receivers }}]
path = "{{ journal_path }}"
max_agee = "{{ age }}"
}
{% endif %}
`;

type Condition = () => Promise<boolean> | boolean;

async function until(what: string, holds: Condition): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  while (!(await holds())) {
    assert(Date.now() < deadline, `timed out before ${what}`);
    await sleep(250);
  }
}

// An editor that is still starting can lose a key, or drop the work that the key began.
async function pressUntil(page: Page, key: string, what: string, holds: Condition): Promise<void> {
  await until(what, async () => {
    await page.keyboard.press(key);
    await sleep(2000);
    return holds();
  });
}

async function use(page: Page, file: string, screenshot: string): Promise<void> {
  const word = (text: string) => page.locator(".view-line span span", { hasText: text }).first();
  await page.getByRole("treeitem", { name: "config.alloy" }).click();
  await page.locator(".squiggly-error").first().waitFor();

  await until("each kind of word has its own colour", async () => {
    const words = ["Sends", "loki.source.file", "forward_to", "LOKI_URL", "sys.env"].map(word);
    const classes = await Promise.all(words.map((it) => it.getAttribute("class")));
    return new Set(classes).size === words.length;
  });

  await word("Sends").click();
  await pressUntil(page, "Control+S", "saving formats the file", () =>
    readFileSync(file, "utf8").includes('\n\t\turl                 = sys.env("LOKI_URL")\n'),
  );

  const problem = page.locator(".marker-widget", { hasText: "did you mean `tail_from_end`?" });
  await pressUntil(page, "F8", "the problem is shown", () => problem.isVisible());
  await page.screenshot({ path: screenshot });

  await page.getByRole("treeitem", { name: "role.alloy.j2" }).click();
  await until("Jinja has colours of its own", async () => {
    const classes = await Promise.all(["endif", "journal_enabled"].map((it) => word(it).getAttribute("class")));
    return classes[0] !== classes[1];
  });
  await word("journal_enabled").click();
  const inTemplate = page.locator(".marker-widget", { hasText: "did you mean `max_age`?" });
  await pressUntil(page, "Alt+F8", "the template's problem is shown", () => inTemplate.isVisible());
}

const [vsix, home, screenshot] = process.argv.slice(2);
const project = join(home, "project");
const settings = join(home, ".local/share/code-server/User");
for (const directory of [project, settings]) mkdirSync(directory, { recursive: true });
writeFileSync(join(project, "config.alloy"), CONFIG);
writeFileSync(join(project, "role.alloy.j2"), TEMPLATE);
writeFileSync(
  join(settings, "settings.json"),
  JSON.stringify({
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "telemetry.telemetryLevel": "off",
    "chat.disableAIFeatures": true,
  }),
);

const options = { env: { PATH: process.env.PATH, HOME: home, EXTENSIONS_GALLERY: "{}" }, stdio: "inherit" } as const;
execFileSync("code-server", ["--log=warn", "--install-extension", vsix], options);
const disabled = ["telemetry", "update-check", "workspace-trust"].map((it) => `--disable-${it}`);
const server = spawn("code-server", ["--log=warn", "--auth=none", `--bind-addr=${ADDRESS}`, ...disabled], options);
const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  timeout: TIMEOUT_MS,
});
const page = await browser.newPage({ viewport: { width: 1100, height: 560 } });
try {
  page.setDefaultTimeout(TIMEOUT_MS);
  await until("code-server listens", () => fetch(`http://${ADDRESS}/healthz`).then(Boolean, () => false));
  await page.goto(`http://${ADDRESS}/?folder=${project}`);
  await use(page, join(project, "config.alloy"), screenshot);
} catch (error) {
  await page.screenshot({ path: screenshot });
  throw error;
} finally {
  await browser.close();
  server.kill();
}
