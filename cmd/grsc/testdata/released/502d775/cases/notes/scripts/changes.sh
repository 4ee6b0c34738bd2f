echo "Fix a crash since $1"
