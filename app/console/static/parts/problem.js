// An error, in the service's own words, with what the console can do about it.

import { h, show } from "../dom.js";
import { sentenceCase } from "../format.js";
import { button } from "./controls.js";
import { notice } from "./page.js";

const TITLES = {
  ambiguous_channels: "The channels hold different people",
  different_voice: "This sounds like someone else",
  duplicate_sample: "This recording is already enrolled",
  forbidden: "This key may not do that",
  mixed_voices: "More than one voice",
  no_speech: "No speech was heard",
  speaker_exists: "That id is taken",
  unnatural_audio: "No voice sounds like this",
  unreachable: "The service does not answer",
};

/** A remedy is [text, action]. */
export function problemNotice(error, remedy) {
  const { code } = error;
  const title = TITLES[code] ?? (typeof code === "string" ? sentenceCase(code) : "That failed");
  const element = notice(
    "bad",
    title,
    h("p", error.message),
    code === "ambiguous_channels" && h("p", "Choose the channel under Options."),
    remedy && button(...remedy),
  );
  element.role = "alert";
  return element;
}

/** Runs an action, and shows in `place` what went wrong, if anything did. */
export async function reporting(place, action) {
  try {
    show(place);
    await action();
  } catch (error) {
    show(place, problemNotice(error));
  }
}
