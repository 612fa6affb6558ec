# A voice for Chromium. Without one, the browser test checks only that the words are mouthed, and says so.
if ! { has speech-dispatcher && has pulseaudio; } && has apt-get && [ "$(id -u)" = 0 ]; then
  apt-get update >&2 && apt-get install --yes --no-install-recommends speech-dispatcher speech-dispatcher-espeak-ng libspeechd2 pulseaudio >&2
fi
