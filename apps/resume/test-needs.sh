# The peer that themes are compared with, and readers for PDFs and QR codes.
source apps/resume/bench-needs.sh
npm_once resume-readers unpdf@3.1.1 jsqr@1.4.0 pngjs@7
export TOOLYARD_TEST_RESUME_READERS=$programs/resume-readers
