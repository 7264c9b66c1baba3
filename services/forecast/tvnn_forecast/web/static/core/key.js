// The bearer key, asked for when the service first wants one.

import { byId } from "./dom.js";

const ITEM = "tvnn-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(ITEM);

/** Resolves to whether a key was given. Requests refused at one time share one dialog. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    byId("key-error").hidden = storedKey() === null;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem(ITEM, byId("key").value.trim());
      byId("key").value = "";
      asking = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return asking;
}
