// Joins the controls and the views, and asks the service what it can do.

import { loadModels, setUpChoices } from "./controls/choices.js";
import { setUpTabs } from "./controls/tabs.js";
import { setUpTraining, showEarlierJobs } from "./controls/training.js";
import { setUpUpload } from "./controls/upload.js";
import { get } from "./core/api.js";
import { byId, put } from "./core/dom.js";
import { button, failure } from "./core/parts.js";
import { update } from "./core/state.js";
import { data } from "./views/data.js";
import { download } from "./views/download.js";
import { dynamics } from "./views/dynamics.js";
import { forecast } from "./views/forecast.js";
import { performance } from "./views/performance.js";

setUpChoices();
setUpTraining();
setUpUpload();
setUpTabs({ data, forecast, performance, dynamics, download });
connect();

async function connect() {
  put(byId("page-error"));
  try {
    update({ platform: await get("platform") });
    const [{ examples }] = await Promise.all([get("examples"), loadModels(), showEarlierJobs()]);
    update({ examples });
  } catch (error) {
    put(byId("page-error"), failure(error), button("Try again", connect));
  }
}
