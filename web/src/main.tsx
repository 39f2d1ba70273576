import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/lists.css";
import "./styles/requests.css";
import "./styles/text.css";
import { render } from "preact";
import { App } from "./shell/App";
import { listenForShortcuts } from "./shell/shortcuts";
import { notifyWhenNeeded } from "./state/notifications";

render(<App />, document.body);
listenForShortcuts();
notifyWhenNeeded();
