from django import template

from annotations.services.schedules import execution

register = template.Library()
register.simple_tag(execution.get_latest_scheduled_run)
