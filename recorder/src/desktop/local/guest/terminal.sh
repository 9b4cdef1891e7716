#!/bin/sh
exec xterm -title Terminal -geometry 100x30 -fa Monospace -fs 11 -bg '#f6f5f0' -fg black \
  -e bash --rcfile /opt/desktop/bashrc
