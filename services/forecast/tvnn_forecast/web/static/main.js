// Joins the controls and the views, and asks the service what it can do.

import { setUpDrivers } from "./controls/drivers.js";
import { setUpHorizon } from "./controls/horizon.js";
import { setUpJobs } from "./controls/jobs.js";
import { setUpModel } from "./controls/model.js";
import { setUpNowcast } from "./controls/nowcast.js";
import { setUpSubject } from "./controls/subject.js";
import { setUpTabs } from "./controls/tabs.js";
import { setUpTraining } from "./controls/training.js";
import { setUpUpload } from "./controls/upload.js";
import { setUpVariables } from "./controls/variables.js";
import { byId, put } from "./core/dom.js";
import { button, failure } from "./core/parts.js";
import { connected } from "./core/service.js";
import { watch } from "./core/state.js";
import { anomalies } from "./views/anomalies.js";
import { data } from "./views/data.js";
import { download } from "./views/download.js";
import { dynamics } from "./views/dynamics.js";
import { forecast } from "./views/forecast.js";
import { growth } from "./views/growth.js";
import { labels } from "./views/labels.js";
import { performance } from "./views/performance.js";
import { regimes } from "./views/regimes.js";
import { rhythms } from "./views/rhythms.js";

setUpUpload();
setUpHorizon();
setUpSubject();
setUpVariables();
setUpDrivers();
setUpNowcast();
setUpModel();
setUpTraining();
setUpJobs();
setUpTabs({
  forecast,
  performance,
  anomalies,
  growth,
  rhythms,
  regimes,
  labels,
  dynamics,
  data,
  download,
});
watch(["platform", "file"], () => put(byId("page-error")));
connect();

function connect() {
  connected().catch((error) =>
    put(byId("page-error"), failure(error), button("Try again", connect)),
  );
}
