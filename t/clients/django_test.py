"""Django with the field of docs/frameworks.md, which is in fields.py."""

import tempfile
import unittest

import django
from django.conf import settings
from django.core import serializers
from django.core.management import call_command
from django.db import connection, models
from fields import SnowflakeField

settings.configure(
    INSTALLED_APPS=["fields"],
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}},
)
django.setup()


class Post(models.Model):
    id = SnowflakeField(primary_key=True)

    class Meta:
        app_label = "fields"


class Comment(models.Model):
    id = SnowflakeField(primary_key=True)
    post = models.ForeignKey(Post, models.CASCADE)

    class Meta:
        app_label = "fields"


class DjangoTest(unittest.TestCase):
    def test_new_table(self):
        with connection.schema_editor() as editor:
            editor.create_model(Post)
        self.check_keys_and_fixtures()

    def test_adopted_table(self):
        with connection.cursor() as cursor:
            cursor.execute("CREATE TABLE fields_post (id serial PRIMARY KEY)")
            cursor.execute("CREATE EXTENSION snowflake_adopt")
            cursor.execute("SELECT snowflake_adopt('fields_post', 'id')")
        self.check_keys_and_fixtures()

    def tearDown(self):
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE fields_comment, fields_post")

    def check_keys_and_fixtures(self):
        with connection.schema_editor() as editor:
            editor.create_model(Comment)

        post, other = Post.objects.bulk_create([Post(), Post()])
        comment = Comment.objects.create(post=post)
        self.assertTrue(2**53 < post.id < other.id < comment.id)

        with tempfile.NamedTemporaryFile("w", suffix=".json") as fixture:
            serializers.serialize("json", [post, comment], stream=fixture)
            fixture.flush()
            Post.objects.all().delete()
            call_command("loaddata", fixture.name, verbosity=0)

        self.assertEqual(Comment.objects.get().post, post)
        self.assertGreater(Post.objects.create().id, comment.id)


unittest.main()
