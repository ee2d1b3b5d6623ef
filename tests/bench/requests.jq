# Turns the output of `manifest-sync render -o json` into the floor's input, for $mode apply or list.

def plural:
  ascii_downcase | if endswith("s") then . + "es" elif endswith("y") then .[:-1] + "ies" else . + "s" end;

def api: (if .apiVersion | contains("/") then "/apis/" else "/api/" end) + .apiVersion;

def apply:
  (if .metadata.namespace then "/namespaces/" + .metadata.namespace else "" end) as $namespace
  | "\(api)\($namespace)/\(.kind | plural)/\(.metadata.name)?fieldManager=floor&force=true\t\(tojson)";

def comes_first: .kind == "Namespace" or .kind == "CustomResourceDefinition";

if $mode == "list" then
  map("\(api)/\(.kind | plural)") | unique[]
else
  (.[] | select(comes_first) | apply), "", (.[] | select(comes_first | not) | apply)
end
