from django.urls import include, path

from linkage.views import activity, members

project_patterns = [
    path("members/", members.list_members, name="members"),
    path("members/<int:membership_id>/role/", members.submit_role, name="member_role"),
    path("members/<int:membership_id>/remove/", members.submit_member_removal, name="member_remove"),
    path("members/invite/", members.submit_invitation, name="invite"),
    path(
        "members/invitations/<uuid:invitation_id>/withdraw/",
        members.submit_invitation_withdrawal,
        name="invitation_withdraw",
    ),
    path("activity/", activity.show_activity, name="activity"),
]

urlpatterns = [path("projects/<int:project_id>/", include(project_patterns))]
