# Runs inside the sandbox. The arguments are Xvnc's. The desktop ends when this does.
mkdir -m 1777 /tmp/.X11-unix
mkfifo /tmp/.display
Xvnc :1 -displayfd 3 "$@" 3>/tmp/.display </dev/null &
read -r _ </tmp/.display || exit 1
rm /tmp/.display
exec 2>/dev/null
if [ -S /opt/desktop/proxy ]; then
  socat TCP-LISTEN:1080,bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:/opt/desktop/proxy </dev/null &
  export all_proxy=socks5h://127.0.0.1:1080 no_proxy=localhost,127.0.0.1
fi
openbox --sm-disable --startup terminal </dev/null &
# Nothing is ever written here. It ends when reenact does, however that comes about.
read -r _
