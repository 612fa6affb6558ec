# resumed, with four themes.
TOOLYARD_RESUME_THEMES="even@0.26.1 elegant@1.16.1 flat@0.3.7 stackoverflow@3.3.0"
npm_once resumed resumed@7.1.0 $(printf 'jsonresume-theme-%s ' $TOOLYARD_RESUME_THEMES)
export TOOLYARD_RESUME_THEMES TOOLYARD_RESUMED=$programs/resumed/node_modules/.bin/resumed
