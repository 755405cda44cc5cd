# frozen_string_literal: true

# Active Record on a new table and on an adopted one, each also by way of schema.rb.

require 'active_record'
require 'active_record/fixtures'
require 'minitest/autorun'
require 'stringio'

ActiveRecord::Migration.verbose = false

class Post < ActiveRecord::Base
  has_many :comments
end

class Comment < ActiveRecord::Base
  belongs_to :post
end

# Each test starts in a new database.
class RailsTest < Minitest::Test
  def setup
    connect_to_new_database(name)
  end

  def test_new_table
    migrate(id: :bigint, default: -> { 'snowflake_id()' })
    assert_fixtures_and_keys
    reload_schema
    assert_fixtures_and_keys
  end

  def test_adopted_table
    migrate
    Post.create!
    db.enable_extension('snowflake_adopt')
    db.execute("SELECT snowflake_adopt('posts', 'id')")
    assert_fixtures_and_keys
    reload_schema
    assert_fixtures_and_keys
  end

  private

  def db
    ActiveRecord::Base.connection
  end

  def connect_to_new_database(database)
    ActiveRecord::Base.establish_connection(adapter: 'postgresql', database: 'postgres')
    db.create_database(database)
    ActiveRecord::Base.establish_connection(adapter: 'postgresql', database: database)
    [Post, Comment].each(&:reset_column_information)
  end

  def migrate(**key)
    db.enable_extension('snowflake')
    db.create_table(:posts, **key) { |t| t.text :title }
    db.create_table(:comments) { |t| t.references :post, foreign_key: true }
  end

  def dump_schema
    source = ActiveRecord.version >= Gem::Version.new('7.2') ? db.pool : db
    ActiveRecord::SchemaDumper.dump(source, StringIO.new).string
  end

  # Moves to another new database, as db:test:prepare does.
  def reload_schema
    schema = dump_schema
    connect_to_new_database("#{name}_loaded")
    eval(schema) # rubocop:disable Security/Eval
    assert_equal schema, dump_schema
  end

  def assert_fixtures_and_keys
    ActiveRecord::FixtureSet.reset_cache
    ActiveRecord::FixtureSet.create_fixtures("#{__dir__}/fixtures", %w[posts comments])
    assert_equal(['Hello'], Comment.all.map { |comment| comment.post.title })
    assert_new_keys
  end

  def assert_new_keys
    post = Post.create!(title: 'New')
    assert_operator post.id, :>, 2**53
    assert_equal 'New', post.comments.create!.reload.post.title
  end
end
