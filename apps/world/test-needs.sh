# Players join with the system's OpenSSH client.
has ssh && has ssh-keygen || {
  conda_install openssh openssh && PATH=$PATH:$programs/openssh/bin
} || apt-get install --yes openssh-client >&2
