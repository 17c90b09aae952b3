from django.forms.renderers import TemplatesSetting


class FormRenderer(TemplatesSetting):
    """Makes `{{ form }}` and `{{ form.name.as_field_group }}` use the stylesheet's form components."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
