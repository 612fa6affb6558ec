# Khronos's validator, for the default figures.
npm_once gltf gltf-validator@2.0.0-dev.3.10
export TOOLYARD_TEST_GLTF_VALIDATOR=$programs/gltf/node_modules/gltf-validator
# A voice for Chromium. Without one, the browser test checks only that the words are mouthed, and says so.
if ! { has speech-dispatcher && has pulseaudio; } && has apt-get && [ "$(id -u)" = 0 ]; then
  apt-get update >&2 && apt-get install --yes --no-install-recommends speech-dispatcher speech-dispatcher-espeak-ng libspeechd2 pulseaudio >&2
fi
