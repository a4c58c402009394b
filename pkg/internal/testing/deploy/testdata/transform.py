"""Print a SAM template as the CloudFormation JSON that AWS would deploy. It makes no request."""
import json
import sys

from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

with open(sys.argv[1], encoding="utf-8") as source:
    template = yaml_parse(source.read())

# `sam deploy` would upload the build, and put its address here.
template["Globals"]["Function"]["CodeUri"] = "s3://builds/bootstrap.zip"
json.dump(Translator({}, Parser()).translate(template, parameter_values={}), sys.stdout)
